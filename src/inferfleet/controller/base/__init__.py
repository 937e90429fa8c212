"""What every part of the controller uses: variables, their schema, and calling modules."""
