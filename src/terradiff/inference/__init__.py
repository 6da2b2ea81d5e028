"""Running a trained model: its files, back ends, samplers and caption search."""
