local work = {
  "Resuming", "ScalingUp", "ScalingDown", "Decommission",
  "ReplacingNodes", "ResizingVolumes", "RollingRestart", "Updating",
}

---@return string # a clause about the pod or rack that lacks a node, or nothing
local function blocker()
  local failed = text(status, "failedStarts", 1)
  if failed ~= "" then return "; " .. failed .. " failed to start" end

  local joined = {}
  for _, node in pairs(list(status, "nodeStatuses")) do
    local rack = text(node, "rack")
    -- Older operators do not say which rack a node is in.
    if rack == "" then return "" end
    joined[rack] = (joined[rack] or 0) + 1
  end
  local racks, size = list(obj, "spec", "racks"), count(obj, "spec", "size")
  for index, rack in ipairs(racks) do
    local name = text(rack, "name")
    local wanted = (size - size % #racks) / #racks
    if index <= size % #racks then wanted = wanted + 1 end
    if (joined[name] or 0) < wanted then
      return "; rack " .. name .. " has " .. (joined[name] or 0) .. " of " .. wanted .. " nodes"
    end
  end
  return ""
end

if next(status) == nil then return unreported() end

local valid, fault = condition("Valid")
local refusal = "the operator refuses the spec" .. fault
-- A refused generation is never marked as observed, so that wait needs an end.
if stale() and valid == "False" then return waiting(lastWrite(), refusal, "correct it") end
if stale() then return busy(stale() .. blocker()) end
if valid == "False" then return degraded(refusal) end

local idle = text(status, "cassandraOperatorProgress") == "Ready"
if field("boolean", obj, "spec", "stopped") then
  -- Suspended would be the natural word, but a wave waits on it for ever.
  if idle and condition("Stopped") == "True" then return healthy("the datacenter is stopped") end
  return busy("the datacenter is stopping")
end
for _, name in ipairs(work) do
  if condition(name) == "True" then return busy("the operator is busy with " .. name .. blocker()) end
end
if condition("Ready") ~= "True" then return busy("the datacenter is starting" .. blocker()) end

-- Ready stays True through an outage.
if condition("Healthy") == "False" then
  return degraded("the datacenter cannot serve LOCAL_QUORUM" .. blocker())
end
if not idle then return busy("the operator is updating the datacenter" .. blocker()) end
if condition("RequiresUpdate") == "True" then
  return healthy("the operator holds back an update until cassandra.datastax.com/autoupdate-spec is set")
end
return healthy("the datacenter is ready")
