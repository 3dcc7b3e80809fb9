from .project.scores import main, published_table
if __name__ == "__main__":
    main()
