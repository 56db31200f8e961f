"""Why a model answers as it does: each input is changed, and the ensemble is asked again."""
