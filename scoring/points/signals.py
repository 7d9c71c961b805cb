from django.dispatch import Signal

# Sent with `collection`. A receiver answers with the codes of the women in its studies' samples.
listing_sampled = Signal()
