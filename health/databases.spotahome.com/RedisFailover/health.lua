-- Anything but Healthy would hold its wave for ever, since nothing here changes.
return healthy("redis-operator writes no status: rackwave health judges this resource by its pods")
