# When the bell rings, be at the door within a minute, greet the visitor, and lead the way to the desk.
/**:
  ros__parameters:
    formula: "G(bell -> F[0:60s] door) & G(bell -> F(greeted & F desk))"
    world:
      map: "flat_map.yaml"
      start_position: [1.0, 1.0]
      execution_probability: 0.9
    regions:
      door: {point: [4.0, 3.0], radius: 0.4}
      desk: {point: [1.0, 3.0], radius: 0.4}
      stairs: {polygon: [4.3, 0.0, 5.0, 0.0, 5.0, 1.0, 4.3, 1.0], forbidden: true}
    signals:
      bell: {on_probability: 0.05, off_probability: 1.0}
    actions:
      greeted: {at: door, seconds: 3}
