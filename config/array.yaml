# array-1.0 from a fast camera that distributes its frames over two sockets and does not label darks and flats.
input:
  endpoint: [tcp://camera-server:8080, tcp://camera-server:8081]
  kinds:
    pattern: [10 dark, 20 flat]  # at the beginning of each series
output:
  directory: out
