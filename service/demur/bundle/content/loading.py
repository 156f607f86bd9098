"""Loads a bundle's encoders and arrays, and tries them, so that a bundle that cannot work fails before it serves."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from demur.bundle.content.arrays import CONTENT, FeatureArrays, parse_content
from demur.bundle.content.readers import Embed, FeatureReader
from demur.bundle.manifest import ContentFeature, Manifest, TextEncoderSpec, TextFeature
from demur.errors import BundleError, show
from demur.extras import missing_extra


def load_readers(manifest: Manifest, read_file: Callable[[str], bytes]) -> dict[str, FeatureReader]:
    """By feature. Features that name the same encoder share it."""
    arrays, embeds = parse_content(manifest, read_file(CONTENT)), dict[str, Embed]()
    for spec in manifest.encoders:
        features = [feature for feature in manifest.content_features if feature.encoder == spec.name]
        with needing_extra(spec.type):
            if isinstance(spec, TextEncoderSpec):
                from demur.bundle.content.text_embedder import TextEmbedder

                embedder = TextEmbedder(spec, read_file(spec.graph_file), read_file(spec.tokenizer_file))
                embedder.try_longest()
                embeds |= {f.name: partial(embedder.embed, windows=f.windows) for f in features if f.type == "text"}
            else:
                from demur.bundle.content.image_embedder import ImageEmbedder

                embed = ImageEmbedder(spec, read_file(spec.graph_file)).embed
                embeds |= {feature.name: embed for feature in features}
    for feature in manifest.content_features:
        if not _fit(arrays[feature.name], feature, manifest):
            raise BundleError(f"the arrays of {show(feature.name)} in {CONTENT} do not fit the manifest")
    return {f.name: FeatureReader(f, arrays[f.name], embeds.get(f.name)) for f in manifest.content_features}


@contextmanager
def needing_extra(kind: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if (advice := missing_extra(error)) is None:
            raise
        raise BundleError(f"a model with {kind} features uses the package {error.name}, so {advice}") from None


def _fit(arrays: FeatureArrays, feature: ContentFeature, manifest: Manifest) -> bool:
    width = next((spec.width for spec in manifest.encoders if spec.name == feature.encoder), None)
    topics = len(feature.familiarity.topics) if feature.familiarity else 0
    inputs = manifest.graph.inputs if manifest.graph else ()
    if any(v is not None and (v.shape[1:] != (width,) or not len(v)) for v in (arrays.references, arrays.topics)):
        return False
    if topics != (0 if arrays.topics is None else len(arrays.topics)):
        return False
    if not (isinstance(feature, TextFeature) and feature.ngrams):
        return True
    hashes, idf, weights = arrays.ngram_hashes, arrays.ngram_idf, arrays.ngram_weights
    if hashes is None or idf is None or hashes.ndim != 1 or idf.shape != hashes.shape:
        return False
    if weights is None:
        return not any(i.takes == "ngrams" and i.features == (feature.name,) for i in inputs)
    return weights.shape[:-1] == hashes.shape
