#include "daemon/calibration/calibration_store.hpp"

#include <fcntl.h>

#include "daemon/calibration/calibration_backup.hpp"
#include "daemon/system/file.hpp"
#include "daemon/system/temporary_directory.hpp"
#include "tests/support/catch.hpp"

namespace driftd {
namespace {

constexpr Shape stored_shape{2, 2};

SharedCalibrationImage make_stream_image(CalibrationRole role, float level, AcquisitionMetadata acquisition = {}) {
  return std::make_shared<const CalibrationImage>(
      CalibrationImage{.role = role,
                       .image = std::make_shared<const Image>(make_filled_image(stored_shape, level)),
                       .source = "stream",
                       .acquisition = acquisition,
                       .is_from_stream = true});
}

TEST_CASE("a full store evicts the oldest flats, and keeps the dark", "[calibration]") {
  const auto [max_bytes, expected_count] =
      GENERATE(table<std::size_t, std::size_t>({{0, 2},
                                                {5 * stored_shape.get_pixel_count() * sizeof(float), 5},
                                                {SIZE_MAX, CalibrationStore::max_image_count}}));
  CalibrationStore store(max_bytes);
  store.add_image(make_stream_image(CalibrationRole::dark, 1));
  for (int energy = 1; energy <= 1100; ++energy)
    store.add_image(make_stream_image(CalibrationRole::flat, 9, {.energy_ev = energy}));
  CHECK(store.get_images().size() == expected_count);
  CHECK(store.get_images().front()->role == CalibrationRole::dark);
  CHECK(store.get_images().back()->acquisition.energy_ev == 1100);
}

TEST_CASE("a backup restores the intact images of the same endpoints and settings", "[calibration]") {
  const TemporaryDirectory directory;
  const auto make_key = [&](const std::string& endpoint, const CorrectionSettings& settings = {}) {
    return make_backup_key(directory / "", {endpoint}, settings);
  };
  const BackupKey key = make_key("ipc://first");
  {
    CalibrationBackup backup;
    const SharedCalibrationImage dark = make_stream_image(CalibrationRole::dark, 1, {.exposure_s = 0.5});
    backup.save_images(key, {dark, make_stream_image(CalibrationRole::flat, 5)});
    backup.save_images(key, {dark, make_stream_image(CalibrationRole::flat, 9, {.energy_ev = 8000})});
  }
  CalibrationBackup backup;
  SECTION("until it is removed") {
    const auto images = backup.restore_images(key);
    REQUIRE(images.size() == 2);
    CHECK(images[0]->acquisition.exposure_s == 0.5);
    CHECK_FALSE(images[0]->acquisition.energy_ev);
    CHECK(images[1]->role == CalibrationRole::flat);
    CHECK(images[1]->acquisition.energy_ev == 8000);
    CHECK(images[1]->image->pixels == std::vector<float>(4, 9));
    backup.remove_images();
    CHECK(std::filesystem::is_empty(directory / ""));
  }
  SECTION("not for another endpoint") { CHECK(backup.restore_images(make_key("ipc://second")).empty()); }
  SECTION("not a flat whose setting has changed") {
    const auto images = backup.restore_images(make_key("ipc://first", {.flat = {DatasetUrl{"/flat.tif"}}}));
    REQUIRE(images.size() == 1);
    CHECK(images[0]->role == CalibrationRole::dark);
  }
  SECTION("not a file whose pixels did not reach the disk") {
    const File file(std::filesystem::directory_iterator(key.directory)->path(), O_WRONLY);
    file.write(file.size() - sizeof(float), std::array<std::byte, sizeof(float)>{});
    CHECK(backup.restore_images(key).size() == 1);
  }
}

TEST_CASE("a failed backup is retried at the next save", "[calibration]") {
  const TemporaryDirectory directory;
  const BackupKey key = make_backup_key(directory / "absent", {"ipc://first"}, {});
  const std::vector images{make_stream_image(CalibrationRole::dark, 1)};
  CalibrationBackup backup;
  CHECK_NOTHROW(backup.save_images(key, images));
  std::filesystem::create_directory(directory / "absent");
  backup.save_images(key, images);
  CHECK(CalibrationBackup().restore_images(key).size() == 1);
}

}  // namespace
}  // namespace driftd
