"""A heat map as the state that a file holds, and back."""

from dataclasses import asdict

from parzen.arrays import frozen
from parzen.files.archive import State, require
from parzen.geo.extra import library
from parzen.geo.features import Features
from parzen.geo.frame import Frame
from parzen.geo.ground import Curved, Cylinder, Ground, Plane
from parzen.geo.heatmap import HeatMap
from parzen.geo.units import Units

_GROUNDS = {"plane": Plane, "curved": Curved, "cylinder": Cylinder}
_CELLS = ("west", "north", "cell", "rows", "columns")
_FIGURES = ("kernel", "width", "mass", "n", "missing", "empty", "tol")


def state_of(heat: HeatMap) -> State:
    ground, held = heat.frame.ground, heat.features if isinstance(heat.features, list) else []
    return {name: getattr(heat, name) for name in _FIGURES} | {
        "kind": "heatmap",
        "values": heat.values,
        "ground": next(name for name, kind in _GROUNDS.items() if type(ground) is kind),
        "crs": ground.crs and ground.crs.to_wkt(),
        "metres": ground.metres,
        "frame": {name: getattr(heat.frame, name) for name in _CELLS},
        "units": asdict(heat.units),
        "notes": heat.notes,
        "mask": None if heat.mask is None else heat.mask.wkb_hex,
        "features": [vars(features) for features in held],
    }


def restore(state: State) -> HeatMap:
    crs = state["crs"] and library("pyproj").CRS.from_wkt(state["crs"])
    plane = state["ground"] == "plane"
    ground: Ground = Plane(crs, state["metres"]) if plane else _GROUNDS[state["ground"]](crs)
    frame = Frame(ground, **state["frame"])
    require(state["values"].shape == frame.shape, "the raster's shape")
    for fields in state["features"]:
        lengths = {len(values) for values in fields.values() if getattr(values, "ndim", 0)}
        require(len(lengths) == 1 and fields["points"].shape[1:] == (2,), "a feature")
    return HeatMap(
        frozen(state["values"]),
        frame,
        Units(**state["units"]),
        notes=tuple(state["notes"]),
        mask=state["mask"] and library("shapely").from_wkb(state["mask"]),
        features=[Features(**fields) for fields in state["features"]],
        **{name: state[name] for name in _FIGURES},
    )
