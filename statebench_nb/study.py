from .project.scores import main

if __name__ == "__main__":
    main()
