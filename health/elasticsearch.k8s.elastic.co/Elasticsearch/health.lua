---@return string # a clause about the node that the operator waits for, or nothing
local function blocker()
  for _, node in ipairs(list(status, "inProgressOperations", "upgrade", "nodes")) do
    if text(node, "predicate") ~= "" then
      return "; rule " .. text(node, "predicate") .. " holds " .. text(node, "name")
    end
  end
  for _, step in ipairs({ { "downscale", "removing" }, { "upscale", "adding" }, { "upgrade", "restarting" } }) do
    local node = field("table", status, "inProgressOperations", step[1], "nodes", 1)
    if node then
      local explanation = text(node, "explanation")
      if explanation ~= "" then explanation = ": " .. explanation end
      return "; " .. step[2] .. " " .. text(node, "name") .. explanation
    end
  end
  return ""
end

if next(status) == nil then return unreported() end
if stale() then return busy(stale()) end

local phase = text(status, "phase")
local complete, fault = condition("ReconciliationComplete")
if phase == "Invalid" then return degraded("the operator refuses the spec" .. fault) end
if phase == "Stalled" then return degraded("the operator has stalled" .. blocker()) end
if text(status, "health") == "red" then return degraded("the cluster is red" .. blocker()) end

-- A paused resource can be Ready with changes that were never applied.
if condition("OrchestrationPaused") == "True" then
  return busy("orchestration is paused: remove eck.k8s.elastic.co/pause-orchestration to go on")
end
if phase == "" then return busy("the operator has reported no phase") end
if phase ~= "Ready" and phase ~= "Operational" then return busy("the phase is " .. phase .. blocker()) end
if complete == "False" then return busy("the operator has not finished" .. fault) end

local version, nodeSets = text(obj, "spec", "version"), field("table", obj, "spec", "nodeSets")
if nodeSets then return searchCluster(nodeSets, "count", version) end
return searchCluster(list(obj, "spec", "nodes"), "nodeCount", version)
