"""The task `old`. The annotated arguments of its constructor are its options in a suite."""

import torch

import harness


class OldTask:
    """Fills in missing pixels of grey images."""

    metrics = ("psnr", "ssim")
    pooled_metrics = ()
    training_images_scored = 0

    def __init__(self, missing: float = 0.2) -> None:
        self.missing = missing
        self.model_arguments = {"in_channels": 1, "out_channels": 1}
        self.conditions = {"protocol": "whole images", "missing": missing}
        self.recipe = {"steps": 5000, "batch": 16, "crop": 48, "lr": 1e-3, "loss": {"l1": 1.0}}

    def check(self, sample: harness.Sample) -> None:
        """Raise harness.InputError here if a sample does not suit the task."""

    def batches(self, samples: list[harness.Sample], crop: int, device: torch.device) -> harness.Batches:
        images = [harness.read_image(sample.image, channels=1).pixels for sample in samples]

        def cropped(image, generator):
            rows, columns = (
                (torch.randint(max(1, side - crop + 1), (), generator=generator) + torch.arange(crop)) % side
                for side in image.shape[1:]
            )
            return image[:, rows[:, None], columns]

        def draw(positions, generator):
            clean = torch.stack([cropped(images[position], generator) for position in positions])
            return self.spoilt(clean, generator).to(device), clean.to(device)

        return draw

    def case(self, sample: harness.Sample, generator: torch.Generator) -> harness.Case:
        clean = harness.read_image(sample.image, channels=1).pixels
        return harness.Case(self.spoilt(clean, generator), clean)

    def finish(self, output: torch.Tensor, case: harness.Case) -> torch.Tensor:
        return output.clamp(0, 1)

    def predict(self, model, image: torch.Tensor) -> torch.Tensor:
        return torch.cat([model(channel[None]) for channel in image])

    def spoilt(self, clean: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
        return clean * (torch.rand(clean.shape, generator=generator) >= self.missing)


@harness.hookimpl
def harness_tasks():
    return {"old": OldTask}
