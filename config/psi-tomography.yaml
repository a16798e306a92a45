# PSI's tomography header, in which image_attributes.scan_index marks darks and flats.
input:
  endpoint: tcp://daq-server:9667
registration:
  model: none  # the sample rotates, but this header has no angle from which to detect the rotation
output:
  directory: out
