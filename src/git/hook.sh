#!/bin/sh
# Written by wade and linked under each hook's name. It runs wade's own check for
# that hook, if there is one, and then the project's hook.
wade='' own='' project='' fallback=''
name=${0##*/}

case " $own " in *" $name "*)
    [ -x "$wade" ] || wade=wade
    if [ "$name" = pre-push ]; then
        # Both hooks read the refs. From a file, since a closed pipe would mask their result.
        refs=$(mktemp) && cat >"$refs" || exit
        exec 3<"$refs" 0<"$refs"
        rm -f "$refs"
        "$wade" git-hook "$name" "$@" <&3 || exit
        exec 3<&-
    else
        # wade drops git's variables on starting, and a linter needs this one.
        WADE_INDEX_FILE=${GIT_INDEX_FILE-} "$wade" git-hook "$name" "$@" || exit
    fi
    ;;
esac

# A hooks directory that git ignores, such as husky's, exists only in the main checkout.
[ -d "$project" ] || project=$fallback
[ -x "$project/$name" ] || exit 0
exec "$project/$name" "$@"
