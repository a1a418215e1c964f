"""Other cameras: colour, light, lens and sensor."""

import cv2
import numpy as np

from screening.training.examples import Sample
from screening.training.transforms.base import RandomFundusTransform, channel_first, channel_last, colour


class RandCamerad(RandomFundusTransform):
    """Vary colour response, evenness of light, haze and exposure, up to the clipped red that some cameras give."""

    def changes(self, sample: Sample) -> Sample:
        image, random = np.asarray(sample["image"], np.float32), self.R
        size = image.shape[-1]
        lit = np.clip(image.max(0) * 25, 0, 1)
        image = image / max(float(np.percentile(image[0, ::3, ::3], 98)), 0.05)

        mixing = np.eye(3) + random.normal(0, 0.07, (3, 3))
        image = np.tensordot(mixing.astype(np.float32), image, 1).clip(1e-4)
        image **= colour(self.log_uniform(0.6, 1.7) * np.exp(random.normal(0, 0.12, 3)))
        image *= colour([1, self.log_uniform(0.65, 1.3), self.log_uniform(0.25, 1.5)])
        image *= np.exp(
            random.normal(0, 0.2) * self.slope(size) + random.normal(0, 0.12) * self.distance(size, 0.7) ** 2
        )
        if self.chance(0.4):
            haze = image.mean((1, 2), keepdims=True) * colour(random.uniform(0.7, 1.5, 3))
            image += random.uniform(0, 0.65) * (haze * lit - image)

        # No camera shows the fundus greener than red or much bluer than green, or clips the green beyond the cup.
        red, green, blue = np.percentile(image[:, ::3, ::3], 88, axis=(1, 2)) + 1e-3
        image *= colour([1, min(1, 0.95 * red / green), min(1, 1.15 * min(green, red) / blue)])
        exposure = min(random.uniform(0.2, 1.25) / red, 0.88 / min(green, 0.95 * red))
        return {"image": (image * np.float32(exposure)).clip(0, 1)}


class RandOpticsd(RandomFundusTransform):
    """Defocus by up to `blur` pixels or sharpen, then add sensor noise and JPEG compression."""

    def __init__(self, keys: str, blur: float, prob: float = 1.0) -> None:
        super().__init__(keys, prob)
        self.blur = blur

    def changes(self, sample: Sample) -> Sample:
        pixels: np.ndarray = channel_last(np.asarray(sample["image"]))
        if self.chance(0.45):
            pixels = cv2.GaussianBlur(pixels, (0, 0), self.log_uniform(0.3, self.blur))
        elif self.chance(0.5):
            amount = self.R.uniform(0.2, 1.2)
            pixels = cv2.addWeighted(
                pixels, 1 + amount, cv2.GaussianBlur(pixels, (0, 0), self.log_uniform(0.7, 5)), -amount, 0
            )
        if self.chance(0.4):
            noise = self.R.randint(-100, 101, pixels.shape, np.int8) * np.float32(self.log_uniform(0.005, 0.05))
            pixels = (pixels + noise + 0.5).clip(0, 255).astype(np.uint8)
        if self.chance(0.3):
            _, data = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, self.R.randint(55, 96)])
            pixels = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))[..., ::-1]
        return {"image": channel_first(pixels)}
