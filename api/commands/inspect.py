import click
@click.command()
def encode() -> None: ...
explain=rules=encode
