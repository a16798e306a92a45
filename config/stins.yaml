# MAX IV's STINS, which `driftd simulate` and `driftd replay` also send to this endpoint.
input:
  endpoint: tcp://127.0.0.1:9999
output:
  directory: out
