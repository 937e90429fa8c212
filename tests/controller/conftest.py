from controller.standin import start

__all__ = ["start"]
