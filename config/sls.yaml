# A detector with one port, read by slsDetectorPackage with `rx_zmqstream 1`.
# Frames of JUNGFRAU and GOTTHARD must be converted upstream: their raw pixels contain gain bits.
input:
  endpoint: tcp://sls-receiver:30001
  socket: sub
  kinds:
    key: mode  # set with `rx_jsonpara mode dark`
    dark: dark
    flat: flat
output:
  directory: out
