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

-- A job's processors, from numbers that are nil where the user gave none.
function batwise.processors(job)
  local tasks = job.tasks or (job.nodes or 1) * (job.tasks_per_node or 1)
  return tasks * (job.cpus_per_task or 1)
end

-- KiB for each processor, from Slurm's MiB for each processor or each node.
function batwise.memory(job)
  local mebibytes = job.memory_per_cpu
    or job.memory_per_node and job.memory_per_node * (job.nodes or 1) / batwise.processors(job)
  return mebibytes and mebibytes * 1024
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

-- These six fields are all that ever leaves the host.
local function query(job)
  local fields = {
    { "procs", batwise.processors(job) },
    { "walltime", job.minutes and job.minutes * 60 },
    { "memory", batwise.memory(job) },
    { "user", job.user },
    { "group", job.account },
    { "queue", job.partition },
  }
  local parts = {}
  for _, field in ipairs(fields) do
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
