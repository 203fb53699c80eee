"""What every public function does around its work."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import ParamSpec, TypeVar

from sumsift.core.disk import naming_full_disk
from sumsift.core.files import expand_user
from sumsift.core.home import home
from sumsift.core.isolation import isolated

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def entry_point(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make it leave the process as it was, and name a disk that is full."""

    @wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        output = signature(function).bind(*arguments, **options).arguments.get("output")
        places = [expand_user(output).absolute().parent] if output else []
        with isolated(), naming_full_disk(*places, home()):
            return function(*arguments, **options)

    return call
