// Coarse-to-fine Gauss-Newton refinement of a pose. Lengths are in pixels of the current level.

#define MAX_STEP_LENGTH 1.5f

// One work-group per fit; one Gauss-Newton iteration. A fit stays on a level until it converges, but finishes all
// levels by the launch in which `remaining_iterations` is 0.
kernel void refine_fit(FitLayout layout, global const Tile* restrict tiles, int remaining_iterations,
                       global Fit* restrict fits) {
  local float scratch[REDUCTION_SCRATCH_SIZE(MAX_GROUP)];
  Fit fit = fits[get_group_id(0)];
  if (fit.level < 0) return;
  const Level level = layout.levels.level[fit.level];
  const float pixel_size = 1 << fit.level;
  const FieldGeometry field = make_field_geometry(layout, level.plane, pixel_size);
  TileSet tile_set = {tiles + get_group_id(0) * layout.tiles_per_fit,
                      count_tiles(level),
                      field,
                      {0, 0, field.rotation_radius * fit.pose.rotation, field.radius * fit.pose.log_scale,
                       field.radius * fit.pose.stretch, field.rotation_radius * fit.pose.shear}};
  const LevelStatistics statistics = compute_level_statistics(&tile_set, scratch);
  tile_set.weak_tile_confidence = statistics.weak_tile_confidence;
  fit.correlation[fit.level] = statistics.correlation;
  fit.tile_correlation[fit.level] = statistics.tile_correlation;
  fit.background_rms[fit.level] = statistics.background_rms;
  fit.residual_uniformity[fit.level] = statistics.residual_uniformity;

  bool is_level_finished = true;
  if (fit.level <= fit.first_level) {
    LevelFit level_fit = solve_irls(&tile_set, &fit, scratch);
    float* parameters = level_fit.estimate.parameters;
    const float step_length = sqrt(compute_squared_distance(parameters, tile_set.linearisation_point));
    if (level_fit.significance > 4 && isfinite(step_length)) {
      const float tolerance = fit.level > 0 ? 0.08f : 0.03f;
      is_level_finished = step_length < tolerance || ++fit.iteration_count == 4 || remaining_iterations <= fit.level;
      if (is_level_finished && step_length < MAX_STEP_LENGTH)
        pool_level(&fit, &level_fit, field, 2 * fmax(step_length - tolerance, 0));
      for (int i = 0; i < PARAMETER_COUNT; ++i)
        parameters[i] = mix(tile_set.linearisation_point[i], parameters[i], fmin(MAX_STEP_LENGTH / step_length, 1));
      fit.pose = update_pose(fit.pose, parameters, field, pixel_size);
    }
  }
  if (is_level_finished) {
    if (fit.best_level >= 0) fit.pose = fit.solution[fit.model].pose;
    fit.level -= 1;
    fit.iteration_count = 0;
  }
  fit.motion = pose_to_motion(fit.pose, layout.centre_x, layout.centre_y, layout.pixel_aspect);
  global_barrier();
  if (LOCAL_ID == 0) fits[get_group_id(0)] = fit;
}
