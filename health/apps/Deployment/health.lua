-- The override is instance-wide and cannot fall through, so this repeats the
-- verdicts and messages of Argo CD's built-in check. Only a rack differs: outside
-- a rollout a Deployment has no deadline, and one missing pod would hold the sync for ever.

local isRack = annotation("hash") ~= ""

---@param reason string
---@return Health
local function unfinished(reason)
  local message = "Waiting for rollout to finish: " .. reason
  if not isRack then return progressing(message) end
  return waiting(lastWrite("status"), message, "look at its pods")
end

---@return boolean
local function pastDeadline()
  for _, condition in ipairs(list(status, "conditions")) do
    if text(condition, "type") == "Progressing" then return text(condition, "reason") == "ProgressDeadlineExceeded" end
  end
  return false
end

if field("boolean", obj, "spec", "paused") then
  return { status = "Suspended", message = "Deployment is paused" }
end
if count(obj, "metadata", "generation") > count(status, "observedGeneration") then
  return progressing("Waiting for rollout to finish: observed deployment generation less than desired generation")
end
if pastDeadline() then
  return degraded('Deployment "' .. text(obj, "metadata", "name") .. '" exceeded its progress deadline')
end

local wanted, existing = count(obj, "spec", "replicas"), count(status, "replicas")
local updated, available = count(status, "updatedReplicas"), count(status, "availableReplicas")
if updated < wanted then
  return unfinished(updated .. " out of " .. wanted .. " new replicas have been updated...")
end
if existing > updated then
  return unfinished((existing - updated) .. " old replicas are pending termination...")
end
if available < updated then
  return unfinished(available .. " of " .. updated .. " updated replicas are available...")
end
return healthy("")
