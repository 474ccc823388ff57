package main

// Public certificate authorities, used only where the system has none, as in an image built from scratch.
import _ "golang.org/x/crypto/x509roots/fallback"
