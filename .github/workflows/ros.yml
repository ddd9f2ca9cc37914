# The tests on a real ROS 2 installation, where those of launch, TF and Nav2 do not skip.
name: ROS 2 Jazzy
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    container: ros:jazzy
    timeout-minutes: 60
    env:
      ROS_AUTOMATIC_DISCOVERY_RANGE: LOCALHOST
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/ltl_rl_planner
      - name: Install
        run: |
          ln -s ltl_rl_planner/ltl_rl_msgs src/
          apt-get update && apt-get install -y python3-venv && rosdep update --rosdistro jazzy
          rosdep install -y --from-paths src --ignore-src --rosdistro jazzy
          python3 -m venv --system-site-packages .venv && touch .venv/COLCON_IGNORE && source .venv/bin/activate
          python -c 'import numpy; print(f"numpy=={numpy.__version__}")' > numpy.txt
          pip install -c numpy.txt src/ltl_rl_planner 'setuptools<80' pytest gymnasium
      - name: Build
        run: |
          source /opt/ros/jazzy/setup.bash && source .venv/bin/activate
          python -m colcon build
      - name: Test
        run: |
          source install/setup.bash && source .venv/bin/activate
          python -c 'import launch_testing, nav2_msgs.action, tf2_msgs.msg' && command -v ros2
          cd src/ltl_rl_planner && python -m pytest
