"""What colour a glTF material gives its faces."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from cross3dvg.scans.colors import linear_to_srgb, to_colors
from cross3dvg.scans.formats.gltf_data import Document, Entry, extension
from cross3dvg.scans.materials import Texture, Uvs, Wrap, moved_uvs
from cross3dvg.scans.surface import Colors

WRAPS: dict[int, Wrap] = {33071: "clamp", 33648: "mirror"}
SRGB_WRITERS = ("trimesh", "open3d")
"""They store the colours that they are given, which are sRGB, where the format asks for linear light."""
FIRST_RELEASE_MATERIALS = [{"pbrMetallicRoughness": {"metallicFactor": 0.0, "roughnessFactor": 1.0}}]
"""They mark our own exports, which went through trimesh with linear colours."""


@dataclass(frozen=True)
class Finish:
    factor: Float[np.ndarray, "3"] | None = None
    texture: Texture | None = None
    uv_set: str = "TEXCOORD_0"
    transform: Entry | None = None
    wraps: tuple[Wrap, Wrap] = ("repeat", "repeat")

    def placed(self, uvs: Uvs) -> Uvs:
        """From glTF's texture coordinates, whose v runs down the image, to ours."""
        if moves := self.transform:
            scale, offset = np.array(moves.get("scale", (1, 1))), np.array(moves.get("offset", (0, 0)))
            uvs = moved_uvs(uvs, scale, -moves.get("rotation", 0), offset)
        flipped = uvs.astype(np.float32)
        flipped[:, 1] = 1 - flipped[:, 1]
        return flipped


class Finishes:
    """A document's materials. Each image is opened once."""

    def __init__(self, document: Document) -> None:
        self.document, self.header = document, document.header
        self.notes: list[str] = []
        self._textures: dict[int, Texture | None] = {}
        generator = str(self.header.get("asset", {}).get("generator", "")).lower()
        is_ours = self.header.get("materials") == FIRST_RELEASE_MATERIALS
        self._is_srgb = any(writer in generator for writer in SRGB_WRITERS) and not is_ours

    def to_srgb(self, values: Float[np.ndarray, "colors 3"]) -> Colors:
        # Values past 1 are bytes from a writer that knew nothing of linear light.
        return to_colors(values) if self._is_srgb or values.max(initial=0) > 2 else linear_to_srgb(values)

    def of(self, primitive: Entry) -> Finish:
        if primitive.get("material") is None:
            return Finish()
        factor, use = _base_color(self.header["materials"][primitive["material"]])
        tint = None if factor is None else np.array(factor[:3], np.float32)
        if use is None:
            return Finish(tint)
        entry, transform = self.header["textures"][use["index"]], extension(use, "KHR_texture_transform")
        sampler = self.header["samplers"][entry["sampler"]] if "sampler" in entry else {}
        wraps = WRAPS.get(sampler.get("wrapS", 0), "repeat"), WRAPS.get(sampler.get("wrapT", 0), "repeat")
        uv_set = f"TEXCOORD_{transform.get('texCoord', use.get('texCoord', 0))}"
        texture = self._texture(entry.get("source", extension(entry, "EXT_texture_webp").get("source", -1)))
        return Finish(tint, texture, uv_set, transform, wraps) if texture else Finish()

    def _texture(self, source: int) -> Texture | None:
        if source not in self._textures:
            try:
                if source < 0:
                    raise ValueError("it is not a JPEG, PNG or WebP image")
                image = self.header["images"][source]
                data = self.document.at(image["uri"]) if "uri" in image else self.document.view(image["bufferView"])
                self._textures[source] = Texture(bytes(data))
            except (OSError, ValueError, SyntaxError) as error:
                self._textures[source] = None
                self.notes.append(f"a texture cannot be read, so its colours are missing: {error}")
        return self._textures[source]


def _base_color(material: Entry) -> tuple[list[float] | None, Entry | None]:
    """The factor and the texture."""
    if glossy := extension(material, "KHR_materials_pbrSpecularGlossiness"):
        return glossy.get("diffuseFactor"), glossy.get("diffuseTexture")
    metallic = material.get("pbrMetallicRoughness", {})
    factor, texture = metallic.get("baseColorFactor"), metallic.get("baseColorTexture")
    is_black = factor is not None and not any(factor[:3])
    if "emissiveTexture" in material and (is_black or texture is None):  # How some exporters make a scan unlit.
        return material.get("emissiveFactor"), material["emissiveTexture"]
    return factor, texture
