import click


@click.command()
def command() -> None:
    """Print the matrix's JSON Schema, for editors."""
    import json

    from fsbench.matrix.schema import matrix_schema

    click.echo(json.dumps(matrix_schema(), indent=2))
