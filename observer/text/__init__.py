"""Pure: sentences, pastes, Markdown and abridging. Nothing here knows of agents or facts."""
