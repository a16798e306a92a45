# A custom script that connects a PUSH socket; docs/streams.md has an example.
input:
  endpoint: tcp://127.0.0.1:5555
  bind: true
output:
  directory: out
