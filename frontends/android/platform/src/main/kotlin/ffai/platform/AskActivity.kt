package ffai.platform

import android.app.Activity
import android.content.Context
import android.content.Intent
import android.content.pm.PackageManager
import android.net.Uri
import android.os.Bundle
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.sync.Mutex
import kotlinx.coroutines.sync.withLock

/** An invisible activity, through which the app asks for a permission or for another app's result. */
class AskActivity : Activity() {
    private var chosen: List<Uri>? = null

    override fun onCreate(state: Bundle?) {
        super.onCreate(state)
        if (state == null) runCatching { checkNotNull(begin)(this) }.onFailure { finish() }
    }

    override fun onRequestPermissionsResult(code: Int, permissions: Array<String>, results: IntArray) = finish()

    override fun onActivityResult(code: Int, result: Int, data: Intent?) {
        if (result == RESULT_OK) {
            chosen = data?.clipData?.let { clip -> List(clip.itemCount) { clip.getItemAt(it).uri }.filterNotNull() } ?: listOfNotNull(data?.data)
            // The right to read them would otherwise end with this activity.
            chosen?.forEach { runCatching { contentResolver.takePersistableUriPermission(it, Intent.FLAG_GRANT_READ_URI_PERMISSION) } }
        }
        finish()
    }

    override fun onDestroy() {
        super.onDestroy()
        if (isFinishing) outcome.complete(chosen)
    }

    companion object {
        private val asking = Mutex()

        @Volatile
        private var begin: (Activity.() -> Unit)? = null

        @Volatile
        private var outcome = CompletableDeferred<List<Uri>?>()

        /** True if the app has any of them, after asking if it has none. */
        suspend fun permit(context: Context, vararg permissions: String): Boolean {
            fun granted() = permissions.any { context.checkSelfPermission(it) == PackageManager.PERMISSION_GRANTED }
            if (!granted()) ask(context) { requestPermissions(permissions, 0) }
            return granted()
        }

        /** The files that the other app gave, or null if the user backed out. */
        suspend fun resultOf(context: Context, intent: Intent) = ask(context) { startActivityForResult(intent, 0) }

        private suspend fun ask(context: Context, question: Activity.() -> Unit) = asking.withLock {
            // Android silently drops a start from the background.
            if (!context.process.app.visible.value) return@withLock null
            begin = question
            outcome = CompletableDeferred()
            context.startActivity(Intent(context, AskActivity::class.java).addFlags(Intent.FLAG_ACTIVITY_NEW_TASK))
            outcome.await()
        }
    }
}
