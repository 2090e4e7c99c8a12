local ready = count(status, "readyReplicas")
local updated = count(status, "updatedReplicas")
local updateRevision = text(status, "updateRevision")

---The override is instance-wide and cannot fall through, so this repeats the
---verdicts and messages of Argo CD's built-in check.
---@return Health
local function ordinary()
  local replicas = field("number", obj, "spec", "replicas")
  local strategy = text(obj, "spec", "updateStrategy", "type")
  local rollingUpdate = field("table", obj, "spec", "updateStrategy", "rollingUpdate")
  local currentRevision = text(status, "currentRevision")

  if replicas and ready < replicas then
    return progressing("Waiting for " .. (replicas - ready) .. " pods to be ready...")
  end
  if strategy == "RollingUpdate" and rollingUpdate then
    local partition = field("number", rollingUpdate, "partition")
    if replicas and partition and updated < replicas - partition then
      return progressing("Waiting for partitioned roll out to finish: " .. updated .. " out of " ..
        (replicas - partition) .. " new pods have been updated...")
    end
    return healthy("partitioned roll out complete: " .. updated .. " new pods have been updated...")
  end
  if strategy == "OnDelete" then
    return healthy("statefulset has " .. ready .. " ready pods")
  end
  if updateRevision ~= currentRevision then
    return progressing("waiting for statefulset rolling update to complete " .. updated ..
      " pods at revision " .. updateRevision .. "...")
  end
  return healthy("statefulset rolling update complete " .. count(status, "currentReplicas") ..
    " pods at revision " .. currentRevision .. "...")
end

---@return Health
local function rack()
  local wanted = field("number", obj, "spec", "replicas") or 1
  local existing = count(status, "replicas")
  local verdict, message = annotation("verdict"), annotation("message")
  local inTime = annotation("deadline") > ago(0)
  local counts = ready .. " of " .. wanted .. " pods are ready"

  -- A hook marks a rack before the engine applies it, so this needs no matching hash.
  if verdict == "working" and inTime then return progressing(message) end
  if verdict == "handed-over" and inTime and annotation("verdict-hash") == annotation("hash") then
    return healthy(message)
  end
  if verdict == "halted" then return degraded(message) end
  if ready == wanted and updated == wanted and existing == wanted then
    if verdict == "refused" then return healthy(message) end
    return healthy(counts .. " and current")
  end
  if verdict == "failed" then return degraded(message) end

  -- A terminating pod is not counted as updated either.
  if updated < existing and updateRevision ~= annotation("settled-revision") then
    if verdict == "refused" then return degraded(message) end
    return degraded((existing - updated) .. " of " .. existing ..
      " pods are outdated and no hook is running: run a full sync to restart them")
  end
  if existing > wanted then
    counts = existing .. " pods exist and " .. wanted .. " are wanted"
  elseif ready == wanted then
    counts = updated .. " of " .. wanted .. " pods are current"
  end
  return waiting(lastWrite("status"), counts,
    "look at the pods, and run a full sync if one is outdated or waits at the join gate")
end

local observed = count(status, "observedGeneration")
if observed == 0 or count(obj, "metadata", "generation") > observed then
  return progressing("Waiting for statefulset spec update to be observed...")
end
if text(obj, "metadata", "labels", "rackwave.io/group") ~= "" then return rack() end
return ordinary()
