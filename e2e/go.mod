module github.com/chartshim/chartshim/e2e

go 1.26.0
