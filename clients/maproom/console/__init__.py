"""The Streamlit console. It uses only the SDK, with the token of whoever has signed in."""
