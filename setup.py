from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

NAME = "ltl_rl_planner"
NODES = ["gridworld", "trainer", "planner", "labeller", "driver", "display", "base_simulator"]
PAGES = [f"{folder}/{files}" for folder in ("report", "editor") for files in ("*.html", "*.js", "*.css", "vendor/*")]
ROBOT = Path(__file__).resolve().with_name("requirements-robot.txt").read_text().splitlines()

setup(
    name=NAME,
    version="0.1.0",
    description="Learn and run robot policies for tasks written in linear temporal logic",
    license="GPL-3.0-or-later",
    python_requires=">=3.12",  # That of ROS 2 Jazzy and Kilted.
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", *PAGES, "config/*", "ros/gazebo/*.sdf"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/config", glob("config/*")),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
    ],
    install_requires=[
        *(line for line in ROBOT if not line.startswith("#")),
        "jinja2>=3",
        "joblib>=1.3",
        "matplotlib>=3.7",
        "scipy>=1.11",
        # It has no other build. See "What is supported" in docs/ros.md.
        "spottl>=2.13; platform_machine == 'x86_64' and python_version < '3.14'",
        "torch>=2.4",
        "tqdm>=4.60",
    ],
    extras_require={"editor": ["ruamel.yaml>=0.18"], "gym": ["gymnasium>=1.1"], "test": ["pytest"]},
    entry_points={
        "console_scripts": [
            f"ltl-rl = {NAME}.cli:main",
            *(f"{node} = {NAME}.ros.main:{node}" for node in NODES),
        ]
    },
)
