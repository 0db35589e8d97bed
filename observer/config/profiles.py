"""The profiles in force: the installed ones, with the user's patterns and profiles laid over them."""

from __future__ import annotations

import msgspec

from observer.base.errors import BadUsage
from observer.config.installed import plugin_profiles
from observer.config.schema import Config
from triggers.profile import Profile, built_in


def profile_named(config: Config, name: str) -> Profile:
    if name not in config.profile_names:
        raise BadUsage(f"there is no profile `{name}`; choose one of: {', '.join(config.profile_names)}")
    profile = next((own for own in config.profiles if own.name == name), None)
    profile = profile or plugin_profiles().get(name) or built_in(name)
    return msgspec.structs.replace(profile, rules=config.patterns.get(name, ()) + profile.rules)


def all_profiles(config: Config) -> dict[str, Profile]:
    return {name: profile_named(config, name) for name in config.profile_names}
