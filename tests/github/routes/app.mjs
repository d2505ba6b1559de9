// How a GitHub App finds its installation and gets a token.
import { APP_SLUG, mintToken } from '../auth.mjs';
import { notFound } from '../errors.mjs';
import { shape } from '../openapi.mjs';
import { config, site, stamp } from '../state.mjs';

const INSTALLATION_ID = 77;

export default {
  'GET ~/installation': {
    asApp: true,
    serve: () => shape('installation', {
      id: INSTALLATION_ID,
      app_id: Number(config.app_id) || 1,
      app_slug: APP_SLUG,
      target_type: 'Organization',
      access_tokens_url: `${site.api}/app/installations/${INSTALLATION_ID}/access_tokens`,
      permissions: config.app_permissions,
    }),
  },

  'POST /app/installations/{installation_id}/access_tokens': {
    asApp: true,
    status: 201,
    // Accepted, though the token is never narrowed.
    takes: ['repositories', 'repository_ids', 'permissions'],
    serve({ params }) {
      if (params.installation_id !== INSTALLATION_ID) throw notFound();
      const { token, expires } = mintToken();
      return { token, expires_at: stamp(expires), permissions: config.app_permissions };
    },
  },
};
