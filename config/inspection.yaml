# Photograph two gauges in every round. If the camera keeps failing at the boiler, go to the desk and report it.
/**:
  ros__parameters:
    formula: "GF(boiler_read | boiler_read_failed) & GF meter_read & G(boiler_read_failed -> F reported)"
    world:
      map: "flat_map.yaml"
      start_position: [1.0, 1.0]
      execution_probability: 0.9
    regions:
      boiler: {point: [4.0, 3.0], yaw: 0.0}
      meter: {point: [1.0, 3.0], yaw: 3.14}
      desk: {point: [1.0, 1.0]}
      stairs: {polygon: [4.3, 0.0, 5.0, 0.0, 5.0, 1.0, 4.3, 1.0], forbidden: true}
    actions:
      boiler_read: {at: boiler, service: take_photo, duration: 1.0, success_probability: 0.7, retries: 1}
      meter_read: {at: meter, service: take_photo, duration: 1.0}
      reported: {at: desk, service: report_fault, duration: 1.0}
