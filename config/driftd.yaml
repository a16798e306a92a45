# Settings for `driftd run`. Lines that are commented out show a default or an example.
# Paths are relative to this file's directory. `driftd check FILE` validates it; docs/settings.md lists every key.

device: auto                        # auto | gpu | cpu | an index or part of a name from `driftd devices`

input:
  endpoint: tcp://127.0.0.1:9999    # the detector's stream, or `driftd simulate`
  # socket: pull                    # pull | sub
  # bind: false

correction:                         # darks and flats in the stream replace these
  # dark: darks.h5::/entry/data/data
  # flat: flats.tif
  # mask: mask.npy                  # non-zero is invalid
  # roi: [0, 0, 512, 640]           # first row, first column, rows, columns
  # binning: [1, 1]                 # rows, columns

registration:
  # model: auto                     # auto | translation | rigid | similarity | affine | none
  # reference: first                # first | a number of frames to average | an image file

output:
  directory: /var/lib/driftd        # created if absent
  # interpolation: cubic            # cubic | linear | nearest | none

monitor:
  # listen: 127.0.0.1:8750          # or none

publish:
  # transforms: tcp://127.0.0.1:8751
