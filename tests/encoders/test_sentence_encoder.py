import numpy as np
from sklearn.decomposition import PCA

from rulec.encoders import SentenceEncoder
from rulec.encoders.embedding import embed


def test_components_come_from_the_training_rows_alone(tiny_model, words):
    train, new = words(80) + words(10), words(5, seed=1)
    pca = PCA(30).fit(embed(train, tiny_model).astype(float))
    features = SentenceEncoder(tiny_model).fit(train).transform(new)
    np.testing.assert_allclose(features, pca.transform(embed(new, tiny_model)), atol=1e-5)


def test_whole_vector(tiny_model):
    features = SentenceEncoder(tiny_model, n_components=None).fit_transform(["nurse", None])
    np.testing.assert_array_equal(features, [embed(["nurse"], tiny_model)[0], np.zeros(48)])


def test_components_that_the_rows_do_not_span_are_zero(tiny_model, words):
    features = SentenceEncoder(tiny_model).fit(words(4)).transform(words(3, seed=1))
    assert features[:, :3].all()
    assert not features[:, 3:].any()
