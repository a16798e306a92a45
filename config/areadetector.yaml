# EPICS areaDetector, with NDZMQConfigure("ZMQ1", "tcp://*:1234", ...), which binds a PUB socket.
# With this host's address instead, the plugin connects a PUSH socket: then set `socket: pull` and `bind: true`.
input:
  endpoint: tcp://camera-ioc:1234
  socket: sub
  kinds:
    preset: areadetector  # the camera's FrameType record; use `tomoscan` for TomoScan's record
  keys:
    angle_deg: SampleRotation  # names from the IOC's attribute file
    monitor: RingCurrent
output:
  directory: out
