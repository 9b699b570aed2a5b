-- What both plugins share: recognise a marked job, and ask the server under a deadline.
-- Runs on Lua 5.1 and later, and needs only sh, curl, timeout, head and sed.

local folder = debug.getinfo(1, "S").source:match("^@(.*/)") or "./"
local batwise = {}

local LONGEST_DEADLINE = 10
local LONGEST_LINE = 400
local LONGEST_FIELD = 256

-- "submit" for predict-time, "only" for predict-time=only, else nil. Other words may surround the
-- mark in a comment. `option` is the value of the SPANK shim's --predict-time, nil without it.
function batwise.mode(comment, option)
  local mode = option and "submit"
  for word in tostring(comment or ""):gmatch("[^%s,;]+") do
    if word == "predict-time=only" then
      return "only"
    elseif word == "predict-time" then
      mode = "submit"
    end
  end
  return option == "only" and "only" or mode
end

local function tasks_of(job)
  return job.tasks or (job.nodes or 1) * (job.tasks_per_node or 1)
end

-- The count and type of GPUs in a list such as "gres:gpu:a100:2,gres:mps:5", and whether the list
-- holds anything else.
local function gpus_in(list)
  local count, model, others
  for entry in tostring(list or ""):gmatch("[^,]+") do
    local rest = entry:gsub("^gres[:/]", ""):gsub("=", ":")
    if rest == "gpu" or rest:find("^gpu:") then
      local number = tonumber(rest:match(":(%d+)$") or "1")
      local named = rest:gsub(":%d+$", ""):match("^gpu:(.+)$")
      others = others or (model and named and model ~= named)
      count, model = math.max(count or 0, number), named or model
    elseif rest ~= "none" then
      others = true
    end
  end
  return count, model, others
end

-- The fields of a question, from a job whose values are nil where the user gave none.
local function fields_of(job)
  local per_job, job_model = gpus_in(job.gpus)
  local per_task, task_model = gpus_in(job.gpus_per_task)
  local per_node, node_model, other_gres = gpus_in(job.gres)
  local gpus = per_job or per_task and per_task * tasks_of(job)
    or per_node and per_node * (job.nodes or 1)
  local on_each_node = not (per_job or per_task)
  gpus = gpus ~= 0 and gpus or nil
  local model = job_model or task_model or node_model
  local procs = gpus and job.cpus_per_gpu and gpus * job.cpus_per_gpu
    or tasks_of(job) * (job.cpus_per_task or 1)
  local mebibytes = job.memory_per_cpu
    or gpus and job.memory_per_gpu and job.memory_per_gpu * gpus / procs
  local asked = gpus
    and string.format("%s%.0f", model and model .. ":" or "", on_each_node and per_node or gpus)
  local other = { other_gres and "gres" or nil }
  for _, option in ipairs(job.other_options) do
    other[#other + 1] = option[2] and option[1] or nil
  end
  -- These are all that ever leaves the host.
  return {
    { "procs", procs },
    { "walltime", job.minutes and job.minutes * 60 },
    { "memory", mebibytes and mebibytes * 1024 },
    { "user", job.user },
    { "group", job.account },
    { "queue", job.partition },
    { "nodes", job.nodes },
    { "most_nodes", job.most_nodes ~= job.nodes and job.most_nodes },
    { "task_procs", job.cpus_per_task ~= 1 and not job.cpus_per_gpu and job.cpus_per_task },
    { "node_memory", job.memory_per_node and job.memory_per_node * 1024 },
    { on_each_node and "node_gpus" or "gpus", asked },
    { "qos", job.qos },
    { "constraint", job.constraint },
    { "exclusive", job.exclusive and 1 },
    { "reservation", job.reservation },
    { "other_options", other[1] and table.concat(other, ",") },
  }
end

local function read_settings()
  local settings = {}
  for line in io.lines(folder .. "batwise.conf") do
    local key, value = line:match("^%s*([%w_]+)%s*=%s*(.-)%s*$")
    if key then
      settings[key] = value:match('^"(.*)"$') or value
    end
  end
  return settings
end

local function quoted(text)
  return "'" .. text:gsub("'", "'\\''") .. "'"
end

-- All but ASCII letters and digits is percent-encoded, so a job's text means nothing to the shell.
local function encoded(value)
  local text = type(value) == "number" and string.format("%.0f", value) or value
  return (text:sub(1, LONGEST_FIELD):gsub("[^A-Za-z0-9]", function(byte)
    return string.format("%%%02X", byte:byte())
  end))
end

local function query(job)
  local parts = {}
  for _, field in ipairs(fields_of(job)) do
    if field[2] then
      parts[#parts + 1] = field[1] .. "=" .. encoded(field[2])
    end
  end
  return table.concat(parts, "&")
end

local function command(settings, deadline, job)
  local url = settings.url:gsub("/+$", "") .. "/v1/wait?" .. query(job)
  local script = "curl -q --silent --globoff --noproxy '*' --header 'Accept: text/plain' --url "
    .. quoted(url)
  if settings.token_file then
    -- Through a pipe, because every user can see a command's arguments.
    script = "sed -n '1s/^/Authorization: Bearer /p' " .. quoted(settings.token_file)
      .. " | " .. script .. " --header @-"
  end
  -- curl's own limit does not always cover a name lookup. timeout ends the whole pipeline.
  return string.format(
    'exec 2>/dev/null </dev/null; PATH="/usr/bin:/bin:$PATH"; timeout -s KILL %.3f sh -c %s',
    deadline, quoted(script .. " | head -c " .. LONGEST_LINE))
end

local function fetch(plugin, job)
  local settings = read_settings()
  local deadline = tonumber(settings[plugin .. "_deadline"]) or 1
  -- To timeout, 0 means never.
  deadline = math.max(0.01, math.min(deadline, LONGEST_DEADLINE))
  local pipe = assert(io.popen(command(settings, deadline, job)))
  local reply = pipe:read("*a")
  pipe:close()
  -- Nothing but one line of plain ASCII may reach a user's terminal.
  return reply:match("^(batwise: [ -~]+)\n$")
end

-- The line to show, and whether the server gave it. Never raises an error.
function batwise.ask(plugin, job)
  local ok, line = pcall(fetch, plugin, job)
  if ok and line then
    return line, true
  end
  local cause = ok and "the server gave no answer" or "the plugin's settings are wrong"
  return "batwise: no prediction: " .. cause, false
end

return batwise
