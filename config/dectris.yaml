# A DECTRIS EIGER or PILATUS4. Enable the stream in the detector's SIMPLON interface, and connect no other receiver:
# the PUSH socket distributes messages round-robin among receivers.
input:
  endpoint: tcp://eiger-dcu:31001  # Stream V2; V1 is on port 9999
  channel: threshold_1             # V2 only; default: the first
output:
  directory: out
