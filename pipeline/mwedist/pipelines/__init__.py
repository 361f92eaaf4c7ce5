"""Components for the pipelines of other libraries: scikit-learn, gensim and spaCy."""
