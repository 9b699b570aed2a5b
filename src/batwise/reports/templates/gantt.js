(async (root) => {
  const { schedules, waits } = JSON.parse(root.querySelector("script").textContent);
  const [canvas, select, readout] = ["canvas", "select", "output"].map((tag) => root.querySelector(tag));
  const pen = canvas.getContext("2d");
  const LEFT = 56, BOTTOM = 40, HEIGHT = 400;

  // The reverse of Gantt.of in packing.py.
  async function unpack(schedule) {
    const letters = atob(schedule.packed), packed = new Uint8Array(letters.length);
    for (let at = 0; at < letters.length; at++) packed[at] = letters.charCodeAt(at);
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
    const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
    const total = bytes.length / 4, { jobs, tick } = schedule;
    let taken = 0;
    function take(length, scale = 1) {
      const column = new Float64Array(length);
      for (let row = 0, at = taken; row < length; row++, at++) {
        column[row] = scale * (bytes[at] | bytes[total + at] << 8 | bytes[2 * total + at] << 16 | bytes[3 * total + at] << 24);
      }
      taken += length;
      return column;
    }
    const summed = (column, sum = 0) => column.map((value) => sum += value);
    const id = summed(take(jobs)), submit = summed(take(jobs, tick));
    const wait = take(jobs, tick), run = take(jobs, tick), user = take(jobs), boxEnd = summed(take(jobs));
    const first = take((total - 6 * jobs) / 2), size = take(first.length);
    const start = submit.map((time, job) => time + wait[job]);
    const finish = start.map((time, job) => time + run[job]);
    return { ...schedule, id: schedule.ids ?? id, submit, wait, run, user, boxEnd, first, size, start, finish };
  }

  const charts = await Promise.all(schedules.map(unpack));
  const whole = {
    time: Math.max(...charts.map((c) => c.finish.reduce((a, b) => Math.max(a, b), 1e-3))),
    hosts: Math.max(...charts.map((c) => c.hosts)),
  };
  const least = { time: Math.min(whole.time, 20 * charts[0].tick), hosts: Math.min(whole.hosts, 4) };
  const view = { time: [0, whole.time], hosts: [0, whole.hosts] };
  const chart = () => charts[select.selectedIndex];
  const extent = (axis) => view[axis][1] - view[axis][0];
  const firstBox = (job) => job ? chart().boxEnd[job - 1] : 0;
  const unitOf = (seconds, times) =>
    [[86400, "days"], [3600, "h"], [60, "min"]].find(([unit]) => seconds >= times * unit) ?? [1, "s"];
  const plain = (value, digits) => value.toLocaleString("en", { maximumFractionDigits: digits });
  const lasting = (seconds, [unit, name] = unitOf(seconds, 2)) => `${plain(seconds / unit, 1)} ${name}`;
  let chosen = -1, frame = 0, held = null;

  function draw() {
    frame = 0;
    const dots = devicePixelRatio, { jobs, start, finish, wait, boxEnd, first, size } = chart();
    canvas.width = canvas.clientWidth * dots;
    canvas.height = (HEIGHT + BOTTOM) * dots;
    const width = canvas.width - LEFT * dots, height = HEIGHT * dots;
    const x = (time) => Math.round(LEFT * dots + Math.max(0, Math.min(1, (time - view.time[0]) / extent("time"))) * width);
    const y = (host) => Math.round(Math.max(0, Math.min(1, (view.hosts[1] - host) / extent("hosts"))) * height);
    const paint = (job, outline) => {
      const left = x(start[job]), wide = x(finish[job]) - left;
      // Only boxes that cover a pixel's centre are painted, which bounds the work.
      if (!wide && !outline) return;
      pen.fillStyle = waits.find(([limit]) => wait[job] < limit)[2];
      for (let box = firstBox(job); box < boxEnd[job]; box++) {
        const top = y(first[box] + size[box]), tall = y(first[box]) - top;
        if (outline) pen.strokeRect(left, top, wide, tall);
        else if (tall) pen.fillRect(left, top, wide - (wide > 4), tall - (tall > 4 && wide > 4));
      }
    };
    for (let job = 0; job < jobs; job++) paint(job, false);
    pen.strokeStyle = "#00d5ff";
    pen.lineWidth = 3 * dots;
    if (chosen >= 0 && finish[chosen] >= view.time[0] && start[chosen] <= view.time[1]) paint(chosen, true);
    pen.scale(dots, dots);
    drawAxes(width / dots, (time) => x(time) / dots, (host) => y(host) / dots);
    root.dataset.span = extent("time");
  }

  function drawAxes(width, x, y) {
    const marks = ([low, high], unit, most, finest) => {
      const rough = Math.max(finest, (high - low) / unit / most), power = 10 ** Math.floor(Math.log10(rough));
      const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
      const from = Math.ceil(low / unit / step), to = Math.floor(high / unit / step);
      return Array.from({ length: to - from + 1 }, (_, at) => (from + at) * step);
    };
    const [unit, name] = unitOf(whole.time, 3);
    pen.fillStyle = "#555c69";
    pen.font = "12px system-ui, sans-serif";
    pen.fillRect(LEFT - 1, 0, 1, HEIGHT);
    pen.fillRect(LEFT - 1, HEIGHT, width, 1);
    pen.textAlign = "center";
    for (const mark of marks(view.time, unit, width / 100, 0)) {
      pen.fillRect(x(mark * unit) - 1, HEIGHT, 1, 4);
      pen.fillText(plain(mark, 6), Math.min(x(mark * unit), LEFT + width - 20), HEIGHT + 17);
    }
    const caption = `Time since the first submission (${name}); ${lasting(extent("time"))} in view`;
    pen.fillText(caption, LEFT + width / 2, HEIGHT + 35);
    pen.textAlign = "right";
    for (const mark of marks(view.hosts, 1, 8, 1)) pen.fillText(plain(mark, 0), LEFT - 6, Math.max(10, y(mark) + 4));
    pen.rotate(-Math.PI / 2);
    pen.textAlign = "center";
    pen.fillText("Processor", -HEIGHT / 2, 10);
  }

  const redraw = () => frame ||= requestAnimationFrame(draw);

  function show(axis, low, length) {
    low = Math.max(0, Math.min(low, whole[axis] - length));
    view[axis] = [low, low + length];
    redraw();
  }

  function zoom(axis, factor, around = 0.5) {
    const length = Math.max(least[axis], Math.min(whole[axis], extent(axis) * factor));
    show(axis, view[axis][0] + around * (extent(axis) - length), length);
  }

  const move = (axis, share) => show(axis, view[axis][0] + share * extent(axis), extent(axis));
  const pointer = (event) => ({
    time: (event.offsetX - LEFT) / (canvas.clientWidth - LEFT),
    hosts: 1 - event.offsetY / HEIGHT,
  });

  function jobAt(place) {
    const { start, finish, boxEnd, first, size } = chart();
    const [time, host] = ["time", "hosts"].map((axis) => view[axis][0] + place[axis] * extent(axis));
    return start.findIndex((began, job) => {
      if (began > time || finish[job] <= time) return false;
      for (let box = firstBox(job); box < boxEnd[job]; box++) {
        if (first[box] <= host && host < first[box] + size[box]) return true;
      }
      return false;
    });
  }

  function choose(job) {
    if (job === chosen) return;
    chosen = job;
    redraw();
    readout.textContent = "";
    if (job < 0) return;
    const { id, users, user, origin, submit, wait, run, size, boxEnd } = chart();
    const procs = size.subarray(firstBox(job), boxEnd[job]).reduce((a, b) => a + b, 0);
    const owner = users[user[job]] ? ` of user ${users[user[job]]}` : "";
    readout.textContent = `Job ${id[job]}${owner}: ${plain(procs, 0)} processor${procs === 1 ? "" : "s"}, `
      + `submitted at ${plain(origin + submit[job], 3)} s, waited ${lasting(wait[job])}, ran ${lasting(run[job])}`;
  }

  function showLongestWait() {
    const { wait, submit, finish } = chart();
    const job = wait.reduce((worst, value, at) => value > wait[worst] ? at : worst, 0);
    const length = Math.max(least.time, finish[job] - submit[job]);
    show("time", submit[job] - 0.1 * length, Math.min(whole.time, 1.2 * length));
    zoom("hosts", Infinity);
    choose(job);
  }

  const actions = {
    in: () => zoom("time", 1 / 3),
    out: () => zoom("time", 3),
    all: () => ["time", "hosts"].forEach((axis) => zoom(axis, Infinity)),
    worst: showLongestWait,
  };
  const keys = {
    "+": actions.in,
    "-": actions.out,
    ArrowLeft: () => move("time", -0.2),
    ArrowRight: () => move("time", 0.2),
    ArrowDown: () => move("hosts", -0.2),
    ArrowUp: () => move("hosts", 0.2),
  };
  for (const button of root.querySelectorAll("button")) button.onclick = actions[button.name];
  select.onchange = () => { choose(-1); redraw(); };
  canvas.onkeydown = (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    keys[event.key]();
  };
  canvas.ondblclick = (event) => zoom("time", 1 / 3, pointer(event).time);
  canvas.onwheel = (event) => {
    // A bare wheel is left to scroll the page.
    if (!event.ctrlKey && !event.metaKey && !event.shiftKey) return;
    event.preventDefault();
    const axis = event.shiftKey ? "hosts" : "time";
    zoom(axis, Math.exp((event.deltaY || event.deltaX) / 250), pointer(event)[axis]);
  };
  canvas.onpointerdown = (event) => {
    held = pointer(event);
    canvas.setPointerCapture(event.pointerId);
    choose(jobAt(held));
  };
  canvas.onlostpointercapture = () => held = null;
  canvas.onpointermove = (event) => {
    const place = pointer(event);
    if (!held) return choose(jobAt(place));
    for (const axis in place) move(axis, held[axis] - place[axis]);
    held = place;
  };
  root.parentElement.querySelector("img").remove();
  root.hidden = false;
  new ResizeObserver(redraw).observe(root);
})(document.currentScript.previousElementSibling);
