"""The polar transformation, and its inverse."""

import torch
from monai.config.type_definitions import KeysCollection
from monai.data.meta_obj import get_track_meta
from monai.data.meta_tensor import MetaTensor
from monai.transforms.inverse import InvertibleTransform
from monai.transforms.transform import MapTransform
from monai.utils.enums import TraceKeys
from monai.utils.type_conversion import convert_to_tensor

from screening.imaging.polar import from_polar, to_polar
from screening.training.examples import Sample


class Polard(MapTransform, InvertibleTransform):
    """Warp square channel-first pictures to (channels, radii, angles) about their centres.

    The inverse has the original size, and is 0 in the corners, which no ray reaches.
    """

    def __init__(self, keys: KeysCollection, radii: int, angles: int, allow_missing_keys: bool = False) -> None:
        super().__init__(keys, allow_missing_keys)
        self.radii, self.angles = radii, angles

    def __call__(self, data: Sample) -> Sample:
        data = dict(data)
        for key in map(str, self.key_iterator(data)):  # type: ignore[arg-type]
            picture = convert_to_tensor(data[key], torch.float32, track_meta=get_track_meta())
            warped = to_polar(picture[None], self.radii, self.angles)[0]
            data[key] = self.push_transform(warped, orig_size=picture.shape[1:])
        return data

    def inverse(self, data: Sample) -> Sample:
        data = dict(data)
        for key in map(str, self.key_iterator(data)):  # type: ignore[arg-type]
            polar = data[key].clone()
            size = self.pop_transform(polar)[TraceKeys.ORIG_SIZE][0]
            data[key] = MetaTensor(from_polar(polar.as_tensor()[None], size)[0]).copy_meta_from(polar)
        return data
