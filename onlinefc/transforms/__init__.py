"""The functions of the expression language, one file for each family."""

import importlib
import pkgutil

from onlinefc.transforms.base import TRANSFORMS, Transform, register, require
from onlinefc.transforms.columns import Columns, Kind, check_width, common_kind, pair_names
from onlinefc.transforms.context import Context
from onlinefc.transforms.days import Days, DaysOff, check_days_off
from onlinefc.transforms.drivers import SHARE_HORIZONS
from onlinefc.transforms.factors import Among, Factor
from onlinefc.transforms.lags import MAX_LAG, with_past
from onlinefc.transforms.profiles import dropout_lengths
from onlinefc.transforms.to_workers import own_transforms, packed, register_packed

__all__ = [
    "MAX_LAG",
    "SHARE_HORIZONS",
    "TRANSFORMS",
    "Among",
    "Columns",
    "Context",
    "Days",
    "DaysOff",
    "Factor",
    "Kind",
    "Transform",
    "check_days_off",
    "check_width",
    "common_kind",
    "dropout_lengths",
    "own_transforms",
    "packed",
    "pair_names",
    "register",
    "register_packed",
    "require",
    "with_past",
]

# A transform registers itself when its file is imported.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
