"""Every backbone on offer takes timm's weights whole, and runs alike in both engines."""

import pytest

from scoring.networks.ensemble.imagenet import BACKBONES
from scoring.networks.scorer import missing_extra

if missing_extra():
    pytestmark = pytest.mark.usefixtures("imagenet")
else:
    import timm
    import torch
    from safetensors.torch import save_file

    from scoring.networks.cpu import OnnxNetwork
    from scoring.networks.ensemble.backbone import CELL, Backbone


@pytest.mark.parametrize("name", BACKBONES)
def test_it_sees_a_grey_picture_as_the_colour_network_does(name, tmp_path):
    torch.manual_seed(0)
    colour, backbone = timm.create_model(name).eval().requires_grad_(False), Backbone(name).eval()
    # As drawn, residual blocks are switched off, and a block's wrong weights would not show.
    for parameter in colour.parameters():
        if parameter.ndim == 1:
            parameter.uniform_(0.1, 0.3)
    save_file(colour.state_dict(), tmp_path / "weights")
    backbone.start_from(tmp_path / "weights")

    grey = torch.randn(1, 1, 64, 32)
    stages = colour.forward_intermediates(grey.expand(-1, 3, -1, -1), intermediates_only=True)
    expected = {64 // stage.shape[2]: stage for stage in stages}
    for shrunk, found in zip((4, 8, CELL), backbone.net(grey), strict=True):
        torch.testing.assert_close(found, expected[shrunk], atol=1e-4, rtol=1e-4)


def test_signed_features_stay_finite_and_alike_in_onnx_runtime():
    torch.manual_seed(0)
    backbone, picture = Backbone("convnext_tiny").eval(), 255 * torch.rand(1, 64, 32)
    with torch.no_grad():
        expected = backbone(picture[None])
    assert expected.shape == (1, 4, 2, backbone.channels)
    assert expected.min() < -0.7, "which is the image of -1, where a plain logarithm ends"
    found = OnnxNetwork(backbone, (1, 64, 32))([picture])
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
