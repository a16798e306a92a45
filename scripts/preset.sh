# shellcheck shell=bash disable=SC2034
# Sets preset and build_directory from PRESET and BUILD_DIR, with the directories of CMakePresets.json as defaults.
preset=${PRESET:-release}
case $preset in
  release | ci) build_directory=${BUILD_DIR:-build} ;;
  *) build_directory=${BUILD_DIR:-build-$preset} ;;
esac
