#include "daemon/processing/settings.hpp"

#include "daemon/processing/settings_change.hpp"
#include "tests/support/catch.hpp"

namespace driftd {
namespace {

Settings make_settings_with(const std::string& yaml) {
  return read_settings(
      ConfigSection::parse(yaml + "\ninput: {endpoint: 'tcp://127.0.0.1:1'}\noutput: {directory: out}"));
}

}  // namespace

TEST_CASE("only two keys are required, and the stored settings round-trip", "[settings]") {
  const Settings settings = make_settings_with("");
  CHECK(settings.monitor.listen->to_string() == "127.0.0.1:8750");
  CHECK(settings.registration.model == MotionModel::automatic);
  CHECK(read_settings(ConfigSection::parse(settings.yaml)).values == settings.values);
  CHECK_NOTHROW(read_settings(ConfigSection::parse("output: {directory: out}"), SettingsMode::offline));
  CHECK_THROWS_WITH(read_settings(ConfigSection::parse("inptu: {endpoint: x}")),
                    ContainsSubstring("did you mean input?"));
}

TEST_CASE("the registration, monitor and tuning sections are parsed", "[settings]") {
  const Settings settings = make_settings_with(
      "registration: {model: affine, method: correlation, reference: 8, renew_reference: no, region: [1, 2, 30, 40], "
      "max_drift: 2.5}\nmonitor: {listen: '[::1]:90'}\ntuning: {lanes: 8, writer_threads: 3}");
  const RegistrationOptions& registration = settings.registration;
  CHECK(registration.model == MotionModel::affine);
  CHECK(registration.method == SearchMethod::correlation);
  CHECK(registration.reference_frame_count == 8);
  CHECK(!registration.renew_reference);
  CHECK(registration.region == Region{1, 2, {30, 40}});
  CHECK(registration.max_drift == 2.5);
  CHECK(settings.monitor.listen->host == "::1");
  CHECK(settings.tuning.vector_width == 8);
  CHECK(settings.writer_thread_count == 3);
  CHECK(!make_settings_with("monitor: {listen: None}").monitor.listen);
  CHECK(make_settings_with("monitor: {listen: 9000}").monitor.listen->to_string() == "127.0.0.1:9000");
}

TEST_CASE("invalid values are rejected with their key", "[settings]") {
  const auto [yaml, expected_message] = GENERATE(table<std::string, std::string>({
      {"registration: {method: previous}", "must be one of auto, sift, correlation"},
      {"registration: {reference: last}", "registration.reference: last: must be first, a number"},
      {"registration: {reference: 0}", "registration.reference: 0: must be an integer from 1"},
      {"registration: {reference: absent.tif}", "settings:1: registration.reference: absent.tif"},
      {"registration: {mask: absent.tif}", "settings:1: registration.mask: absent.tif"},
      {"monitor: {listen: 'localhost:70000'}", "monitor.listen: localhost:70000: must be HOST:PORT"},
      {"monitor: {listen: 'http://localhost:80'}", "must be HOST:PORT"},
      {"publish: {frames: 8751}", "publish.frames: 8751: must be an endpoint"},
      {"tuning: {group_size: 48}", "power of two"},
      {"tuning: {lanes: 2}", "0, 1, 4, 8, 16"},
  }));
  CHECK_THROWS_WITH(make_settings_with(yaml), ContainsSubstring(expected_message));
}

TEST_CASE("a calibration default applies if its key is absent, and is stored and cited", "[settings]") {
  const DatasetUrl url{"/absent/scan.h5", "/entry"};
  const CalibrationDefaults defaults{.urls = {{CalibrationRole::dark, url}, {CalibrationRole::flat, url}}};
  ConfigSection correction = ConfigSection::parse("flat: /absent/flat.h5");
  const CorrectionSettings settings = read_correction_settings(correction, defaults);
  CHECK(settings.dark == std::vector{url});
  CHECK(settings.flat == std::vector{DatasetUrl{"/absent/flat.h5"}});
  CHECK(settings.mask.empty());
  ConfigSection stored_correction = ConfigSection::parse(correction.to_yaml());
  CHECK(read_correction_settings(stored_correction).dark == settings.dark);
  CHECK_THROWS_WITH(read_settings(ConfigSection::parse("output: {directory: out}"), SettingsMode::offline, defaults),
                    ContainsSubstring("settings: correction.dark: /absent/scan.h5::/entry: "));
}

TEST_CASE("the changed keys decide whether a change needs the next series or a restart", "[settings]") {
  const Settings before = make_settings_with("");
  CHECK(plan_settings_change(before, make_settings_with("registration: {model: AUTO}")).is_immediate);
  const SettingsChange change =
      plan_settings_change(before, make_settings_with("registration: {region: [0, 0, 9, 9]}"));
  CHECK(!change.is_immediate);
  CHECK(change.summary == "active from the next series: registration.region");

  Settings mismatched = before;
  mismatched.calibration.calibration =
      std::make_shared<Calibration>(Calibration{.dark = std::make_shared<Image>(make_filled_image({4, 4}, 0))});
  CHECK(plan_settings_change(before, mismatched, Shape{4, 4}).is_immediate);
  CHECK(!plan_settings_change(before, mismatched, Shape{8, 8}).is_immediate);
  CHECK_THROWS_WITH(plan_settings_change(before, make_settings_with("device: cpu")),
                    "a change of device needs a restart");
}

}  // namespace driftd
