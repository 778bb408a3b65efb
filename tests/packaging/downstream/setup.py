from Cython.Build import cythonize
from setuptools import setup

setup(
    name="climber",
    packages=["climber"],
    package_data={"climber": ["*.pyi"]},
    ext_modules=cythonize("climber/_climb.pyx", language_level=3),
)
