-- batwise: load its plugin, and let jobs through if that fails. Keep this at the end of
-- cli_filter.lua or job_submit.lua, but before any final `return`.
do
  local folder = "/etc/slurm/batwise/"
  local in_controller = debug.getinfo(1, "S").source:find("job_submit[^/]*$")
  if not pcall(dofile, folder .. (in_controller and "job_submit.lua" or "cli_filter.lua")) then
    local function succeed() return slurm.SUCCESS end
    local hook = in_controller and "slurm_job_submit" or "slurm_cli_pre_submit"
    local site_hook = _G[hook] or succeed
    slurm_job_modify = slurm_job_modify or succeed
    slurm_cli_setup_defaults = slurm_cli_setup_defaults or succeed
    slurm_cli_post_submit = slurm_cli_post_submit or succeed
    _G[hook] = function(job, ...)
      -- A job that was only meant as a question must still not be queued.
      local marks = tostring(job.comment)
      if in_controller then
        for _, entry in pairs(job.spank_job_env or {}) do marks = marks .. " " .. entry end
      elseif ((job.spank or {}).batwise or {})["predict-time"] == "only" then
        marks = "predict-time=only"
      end
      if marks:find("predict[-_]time=only") then
        local say = in_controller and slurm.log_user or slurm.log_error
        say("batwise: no prediction: the plugin cannot be loaded")
        return slurm.ERROR
      end
      return site_hook(job, ...)
    end
  end
end
