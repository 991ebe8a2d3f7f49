"""The only Streamlit code beside pages/."""
