"""How each class looks in a May-Grünwald-Giemsa film. Lengths are µm, and colours are RGB on pure white glass."""

from dataclasses import dataclass

from analysis.labels import Label

Colour = tuple[int, int, int]
Span = tuple[float, float]  # each cell takes its own value between the two


@dataclass(frozen=True)
class Body:
    diameter: Span
    colour: Colour
    ruffle: float = 0.02  # how far the outline strays from an ellipse, as a share of the radius
    rim: float = 0.3  # extra stain at the edge, where the ribosomes of a basophilic cell gather
    vacuoles: Span = (0, 0)


@dataclass(frozen=True)
class Nucleus:
    """A sausage along an arc, pinched into lobes. Its length and width are shares of the cell's diameter."""

    length: Span  # of the arc; 0 makes a round nucleus
    width: Span
    bend: Span = (0, 1)  # radians from end to end
    lobes: tuple[int, ...] = (1,)  # equally likely
    offset: float = 0.8  # the share of the free room by which it lies off centre
    crumple: float = 0.25  # how far its outline is pushed about


@dataclass(frozen=True)
class Chromatin:
    dark: Colour
    pale: Colour
    clump: float  # the size of its grain
    openness: float  # the pale share
    nucleoli: Span = (0, 0)
    folds: float = 0  # the depth of the creases across it


@dataclass(frozen=True)
class Granules:
    colour: Colour
    size: float
    per_square_micron: Span
    over_nucleus: float = 0  # 1 hides the nucleus as much as the cytoplasm


@dataclass(frozen=True)
class Appearance:
    body: Body
    nucleus: Nucleus
    chromatin: Chromatin
    granules: tuple[Granules, ...] = ()


_CLUMPED = Chromatin(dark=(64, 28, 130), pale=(168, 116, 190), clump=0.6, openness=0.33)
_NEUTROPHILIC = (
    Granules((192, 142, 192), size=0.3, per_square_micron=(3, 5)),
    Granules((140, 80, 170), size=0.3, per_square_micron=(0.4, 1.4)),
)

APPEARANCES = {
    Label.SEGMENTED_NEUTROPHIL: Appearance(
        Body(diameter=(12.5, 14.5), colour=(222, 200, 226)),
        Nucleus(length=(1.05, 1.25), width=(0.27, 0.32), bend=(4.0, 4.9), lobes=(3, 3, 4), offset=0.3),
        _CLUMPED,
        _NEUTROPHILIC,
    ),
    Label.BAND_NEUTROPHIL: Appearance(
        Body(diameter=(12.5, 14.5), colour=(220, 196, 226)),
        Nucleus(length=(0.85, 1.05), width=(0.23, 0.27), bend=(2.9, 4.1), offset=0.4),
        _CLUMPED,
        _NEUTROPHILIC,
    ),
    Label.METAMYELOCYTE: Appearance(
        Body(diameter=(13, 15), colour=(200, 180, 222)),
        Nucleus(length=(0.42, 0.52), width=(0.4, 0.45), bend=(1.8, 2.5), crumple=0.2),
        Chromatin(dark=(68, 28, 134), pale=(164, 110, 190), clump=0.55, openness=0.33),
        (_NEUTROPHILIC[0], Granules((130, 70, 165), size=0.3, per_square_micron=(1, 2))),
    ),
    Label.MYELOCYTE: Appearance(
        Body(diameter=(13.2, 15.2), colour=(192, 170, 218), rim=0.4),
        Nucleus(length=(0.12, 0.24), width=(0.55, 0.62), offset=0.9),
        Chromatin(dark=(72, 30, 138), pale=(150, 94, 184), clump=0.45, openness=0.38),
        (_NEUTROPHILIC[0], Granules((120, 55, 160), size=0.35, per_square_micron=(1.2, 2.4), over_nucleus=0.3)),
    ),
    Label.PROMYELOCYTE: Appearance(
        Body(diameter=(17, 19.5), colour=(168, 156, 214), rim=0.7),
        Nucleus(length=(0.1, 0.2), width=(0.58, 0.65), offset=0.9),
        Chromatin(dark=(80, 34, 142), pale=(146, 88, 182), clump=0.35, openness=0.42, nucleoli=(1, 2)),
        (Granules((100, 35, 140), size=0.42, per_square_micron=(1.4, 2.2), over_nucleus=0.5),),
    ),
    Label.BLAST: Appearance(
        Body(diameter=(14, 17), colour=(156, 150, 206), ruffle=0.035, rim=1.0),
        Nucleus(length=(0.06, 0.22), width=(0.74, 0.82), offset=1, crumple=0.3),
        Chromatin(dark=(112, 58, 156), pale=(152, 98, 182), clump=0.3, openness=0.5, nucleoli=(1, 3), folds=0.5),
    ),
    Label.LYMPHOCYTE: Appearance(
        Body(diameter=(9.2, 10.8), colour=(164, 160, 218), ruffle=0.04, rim=0.9),
        Nucleus(length=(0.06, 0.16), width=(0.77, 0.83), offset=1, crumple=0.15),
        Chromatin(dark=(66, 28, 130), pale=(128, 72, 168), clump=0.6, openness=0.37),
        (Granules((120, 110, 196), size=0.35, per_square_micron=(1, 3)),),
    ),
    Label.MONOCYTE: Appearance(
        Body(diameter=(15, 18), colour=(182, 172, 212), ruffle=0.055, rim=0.5, vacuoles=(4, 14)),
        Nucleus(length=(0.62, 0.76), width=(0.36, 0.41), bend=(2.9, 3.7), offset=0.5, crumple=0.4),
        Chromatin(dark=(88, 40, 144), pale=(158, 106, 188), clump=0.45, openness=0.45, folds=1.5),
        (Granules((160, 120, 190), size=0.28, per_square_micron=(1.5, 3)),),
    ),
    Label.EOSINOPHIL: Appearance(
        Body(diameter=(12.8, 14.8), colour=(205, 189, 173)),
        Nucleus(length=(0.68, 0.8), width=(0.34, 0.39), bend=(2.4, 3.2), lobes=(2,)),
        Chromatin(dark=(70, 32, 134), pale=(156, 108, 186), clump=0.55, openness=0.33),
        (Granules((196, 79, 78), size=0.58, per_square_micron=(3, 4)),),
    ),
    Label.BASOPHIL: Appearance(
        Body(diameter=(11, 13), colour=(204, 160, 210)),
        Nucleus(length=(0.6, 0.8), width=(0.4, 0.46), bend=(2.6, 3.8), lobes=(1, 2), offset=0.4),
        Chromatin(dark=(92, 42, 148), pale=(156, 98, 184), clump=0.7, openness=0.4),
        (Granules((54, 18, 110), size=0.65, per_square_micron=(1, 1.6), over_nucleus=0.9),),
    ),
    Label.NRBC: Appearance(
        Body(diameter=(9.8, 11.4), colour=(180, 158, 196), ruffle=0.035, rim=0.2),
        Nucleus(length=(0, 0.03), width=(0.57, 0.64), offset=0.6, crumple=0.06),
        Chromatin(dark=(48, 20, 116), pale=(168, 118, 184), clump=0.6, openness=0.24),
    ),
}

PLATELET = Appearance(
    Body(diameter=(1.8, 3.2), colour=(206, 190, 224), ruffle=0.07, rim=0),
    Nucleus(length=(0, 0.2), width=(0.5, 0.7)),  # it has none: this is its central knot of granules
    Chromatin(dark=(168, 124, 192), pale=(196, 168, 214), clump=0.4, openness=0.5),
    (Granules((120, 60, 160), size=0.35, per_square_micron=(2.5, 5), over_nucleus=1),),
)
